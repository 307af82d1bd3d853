package gen

import (
	"slices"

	"gputop/kernels/internal/ints"
)

// wordBytes are fetched at once. Single bytes take too many loads, and longer words waste too much of a short run.
const wordBytes = 4

// row is the edge along which a Meeting's source lies. It starts on a multiple of alignment, and word elements make a word.
type row struct {
	edge
	word, alignment int64
}

func (s side) word() int64 { return max(1, wordBytes/s.bytes) }

// rowAlignment divides the place in its word where each of a source's rows starts.
func (b Box) rowAlignment(source side) int64 {
	inner := source.axes[0]
	return ints.Alignment(source.word(), inner.Size, b.own(inner))
}

// accesses counts those to the image for each of a source's places. The first reads what the second left there.
func (s side) accesses() float64 {
	if s.isSecond {
		return 1
	}
	return 2
}

// Fetched is the vectors in which a source is read.
func (b Box) Fetched(source int) Widths {
	if b.computing.Meets() {
		return Widths{b.sources[source].word(), b.dstLanes}
	}
	return Widths{b.lanes, b.dstLanes}
}

// unimaged describes a source that is read where it lies.
func (m image) unimaged() image {
	m.elements = 0
	for i, axis := range m.axes {
		m.pitches[i] = axis.Stride
	}
	return m
}

// inWords cuts a source's row into the aligned words that it can touch, whose lanes come last.
func (b Box) inWords(edges []edge, source side) schedule {
	inner := source.axes[0]
	at := slices.IndexFunc(edges, func(e edge) bool { return e.dim == inner.Dim && e.step == 1 })
	if at < 0 {
		at, edges = len(edges), append(edges, edge{dim: inner.Dim, step: 1, size: 1, from: 1, items: 1, grain: 1})
	}
	r := row{edge: edges[at], word: source.word(), alignment: b.rowAlignment(source)}
	for i, e := range edges {
		if i != at {
			r.alignment = ints.Alignment(r.alignment, e.from)
		}
	}
	r.isRow = true
	lanes, words := r.edge, r.edge
	lanes.size, lanes.isInWord = r.word, true
	words.step, words.from, words.to, words.size = r.word, r.word, r.word*r.to, ints.CeilDiv(r.size+r.word-r.alignment, r.word)
	edges[at] = words
	return schedule{append(edges, lanes), r}
}

// shifts reports whether a work-item's rows start at different places in their words.
func (r row) shifts(edges []edge) bool {
	return slices.ContainsFunc(edges, func(e edge) bool { return !e.isRow && e.rounds() > 1 && e.items*e.from%r.word != 0 })
}
