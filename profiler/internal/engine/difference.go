package engine

import (
	"gputop/kernels"
	"gputop/kernels/ref"
	"gputop/profiler"
)

// mostPieces caps the comparison of two large answers, at evenly spread pieces.
const mostPieces = 16

// compareAnswers measures the answer on the host against another plan's on the device.
func (r *run) compareAnswers(other *plan) error {
	var gap ref.Gap
	total := int64(len(r.answer))
	stride := (total-1)/(mostPieces*pieceBytes)*pieceBytes + pieceBytes
	for offset := int64(0); offset < total; offset += stride {
		piece := r.piece[:min(pieceBytes, total-offset)]
		if err := r.queue.Read(other.buffers[kernels.Result].inner, offset, piece); err != nil {
			return err
		}
		gap.Add(r.problem.Dst.Type, piece, r.answer[offset:][:len(piece)])
	}
	// Padding is zero in both, and no output.
	compared := max(gap.Differing, 1, int64(float64(gap.Compared)*float64(r.problem.Dst.Shape.Elements())/float64(r.problem.Dst.Stored())+0.5))
	r.result.Difference = &profiler.Difference{Compared: compared, Differing: gap.Differing, Max: gap.Max, Relative: gap.Relative()}
	return nil
}
