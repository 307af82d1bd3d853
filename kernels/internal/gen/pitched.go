package gen

import "gputop/kernels/op"

// pitched is the flat space of a work-item whose vectors lie a pitch apart. Its row is where the first of them starts.
type pitched struct {
	Space
	pitch int64
}

// Pitched addresses the tensors that a stream reads.
func Pitched(dst op.Tensor, pitch int64) Addressing { return pitched{Flat(dst), pitch} }

// Period is how many of dst's elements go by before those of t start again.
func Period(t, dst op.Tensor) int64 {
	for _, axis := range dst.Axes {
		if axis.Size > 1 && t.Shape.Extent()[axis.Dim] > 1 {
			return axis.Size * axis.Stride
		}
	}
	return 1
}

// isAlikeInAllVectors reports whether a tensor can be read at a work-item's first vector for each of the others.
// A compiler then reads it once.
func isAlikeInAllVectors(s Addressing, t op.Tensor) bool {
	p, isPitched := s.(pitched)
	return isPitched && p.pitch < p.Cols && p.pitch%Period(t, p.Tensor) == 0
}
