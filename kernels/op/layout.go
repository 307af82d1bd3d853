package op

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// layout is a oneDNN format tag: dimensions from outermost to innermost, then inner blocks.
type layout struct {
	order  []int // indexes of a Point
	blocks []block
}

type block struct {
	dim  int
	size int64
}

const dimLetters = "abcdef"

var (
	tagPattern   = regexp.MustCompile(`^([a-fx]+)((?:[1-9][0-9]{0,3}[a-f]){0,4})$`)
	blockPattern = regexp.MustCompile(`([0-9]+)([a-f])`)
	// The names of image tensors: batch, channel, then as many of d, h and w as the rank has.
	imageTags = regexp.MustCompile(`^n(?:(c)(d?hw|w)|(d?hw|w)c)(?:([0-9]+)c)?$`)
)

func plainLayout(rank int) layout {
	var plain layout
	for dim := MaxRank - rank; dim < MaxRank; dim++ {
		plain.order = append(plain.order, dim)
	}
	return plain
}

// transposedLayout swaps the last two dimensions.
func transposedLayout(rank int) layout {
	swapped := plainLayout(rank)
	slices.Reverse(swapped.order[rank-2:])
	return swapped
}

// parseLayout ignores letter case: the blocks already say which letters are capitals.
func parseLayout(tag string, shape Shape) (layout, error) {
	rank := len(shape)
	parts := tagPattern.FindStringSubmatch(spellImageTag(strings.ToLower(tag)))
	if parts == nil {
		return layout{}, fmt.Errorf("unknown layout %q: use a oneDNN tag such as abcd, acdb, aBcd16b, axb or nhwc", tag)
	}
	letters := expandWildcard(parts[1], rank)
	if string(slices.Sorted(slices.Values([]byte(letters)))) != dimLetters[:rank] {
		return layout{}, fmt.Errorf("layout %s does not fit shape %s: it must name each of %s once", tag, shape, dimLetters[:rank])
	}
	dimOf := func(letter byte) int { return MaxRank - rank + int(letter-'a') }
	var parsed layout
	for _, letter := range []byte(letters) {
		parsed.order = append(parsed.order, dimOf(letter))
	}
	for _, match := range blockPattern.FindAllStringSubmatch(parts[2], -1) {
		if !strings.Contains(letters, match[2]) {
			return layout{}, fmt.Errorf("layout %s does not fit shape %s: there is no dimension %s to block", tag, shape, match[2])
		}
		size, _ := strconv.ParseInt(match[1], 10, 64) // The pattern admits four digits at most.
		if size > 1 {
			parsed.blocks = append(parsed.blocks, block{dimOf(match[2][0]), size})
		}
	}
	return parsed, parsed.checkSize(shape)
}

func spellImageTag(tag string) string {
	parts := imageTags.FindStringSubmatch(tag)
	if parts == nil {
		return tag
	}
	spatial := dimLetters[2 : 2+len(parts[2]+parts[3])]
	spelled := "a" + spatial + "b"
	if parts[1] != "" {
		spelled = "ab" + spatial
	}
	if parts[4] != "" {
		spelled += parts[4] + "b"
	}
	return spelled
}

// expandWildcard replaces x with the dimensions that the tag does not name. A tag with x
// serves any rank, so letters past the rank are dropped.
func expandWildcard(letters string, rank int) string {
	if !strings.Contains(letters, "x") {
		return letters
	}
	named := strings.Map(func(letter rune) rune {
		if strings.ContainsRune(dimLetters[rank:], letter) {
			return -1
		}
		return letter
	}, letters)
	rest := strings.Map(func(letter rune) rune {
		if strings.ContainsRune(named, letter) {
			return -1
		}
		return letter
	}, dimLetters[:rank])
	return strings.Replace(named, "x", rest, 1)
}

func (l layout) blockSize(dim int) int64 {
	size := int64(1)
	for _, b := range l.blocks {
		if b.dim == dim {
			size *= b.size
		}
	}
	return size
}

func (l layout) checkSize(shape Shape) error {
	if err := shape.checkSize(); err != nil {
		return err
	}
	var padded Shape
	for _, dim := range l.order {
		size := l.blockSize(dim)
		padded = append(padded, (shape.Extent()[dim]+size-1)/size*size)
	}
	return padded.checkSize()
}

func (l layout) String() string {
	letterOf := func(dim int) string { return string(dimLetters[dim-(MaxRank-len(l.order))]) }
	var tag strings.Builder
	for _, dim := range l.order {
		letter := letterOf(dim)
		if l.blockSize(dim) > 1 {
			letter = strings.ToUpper(letter)
		}
		tag.WriteString(letter)
	}
	for _, b := range l.blocks {
		tag.WriteString(strconv.FormatInt(b.size, 10) + letterOf(b.dim))
	}
	return tag.String()
}

func (l layout) isPlain() bool { return len(l.blocks) == 0 && slices.IsSorted(l.order) }

func (l layout) tensor(name string, elementType Type, shape Shape) Tensor {
	var axes []Axis
	steps := Point{1, 1, 1, 1, 1, 1}
	stride := int64(1)
	add := func(dim int, size int64) {
		axes = append(axes, Axis{Dim: dim, Step: steps[dim], Size: size, Stride: stride})
		steps[dim] *= size
		stride *= size
	}
	for _, b := range slices.Backward(l.blocks) {
		add(b.dim, b.size)
	}
	for _, dim := range slices.Backward(l.order) {
		add(dim, (shape.Extent()[dim]+steps[dim]-1)/steps[dim])
	}
	slices.Reverse(axes)
	return Tensor{Name: name, Type: elementType, Shape: shape, Axes: axes}
}

// operand lays a smaller tensor out like the one that it broadcasts to, so that kernels
// read both in step. Dimensions that it does not vary along are not padded.
func (l layout) operand(name string, elementType Type, shape Shape) Tensor {
	extent := shape.Extent()
	return layout{
		order:  slices.DeleteFunc(slices.Clone(l.order), func(dim int) bool { return dim < MaxRank-len(shape) }),
		blocks: slices.DeleteFunc(slices.Clone(l.blocks), func(b block) bool { return extent[b.dim] == 1 }),
	}.tensor(name, elementType, shape)
}
