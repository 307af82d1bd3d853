package gen

import (
	"fmt"
	"strings"

	"gputop/kernels/op"
)

// wordsType holds a vector without a compiler splitting it.
func wordsType(t op.Type, lanes int64) string {
	bytes, inWords := vectorBytes(t, lanes)
	switch {
	case inWords:
		return fmt.Sprint("uint", bytes/4)
	case bytes == 4:
		return "uint"
	case lanes == 1:
		return StorageType(t)
	}
	return fmt.Sprint(StorageType(t), lanes)
}

// defineWords defines NAME_WORDS_T for one of a tensor's vectors, NAME_BITS_T for one element, and
// NAME_REGISTER_T for as many as fit a register.
func (k *Kernel) defineWords(name string, t op.Type, lanes int64) (bytes int64, inWords bool) {
	k.Define(FromTypes, strings.ToUpper(name)+"_WORDS_T", wordsType(t, lanes))
	bits := map[int64]string{1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
	k.Define(FromTypes, strings.ToUpper(name)+"_BITS_T", bits[t.Size()])
	k.Define(FromTypes, strings.ToUpper(name)+"_REGISTER_T", bits[max(4, t.Size())])
	return vectorBytes(t, lanes)
}

// WordLoader generates load_NAME_words, which reads an aligned vector, or the last if at is past that. NVIDIA
// may read the last one whole: an aligned vector never leaves a page, and a branch would hold the other loads back.
// NAME_DST_WORDS_T holds as much of the source as goes into one of the destination's vectors.
func (k *Kernel) WordLoader(name string, source op.Tensor, widths Widths) {
	prefix := strings.ToUpper(name)
	whole := fmt.Sprintf("*(__global const %s_WORDS_T *)from", prefix)
	if bytes, inWords := k.defineWords(name, source.Type, widths.Source); inWords || bytes == 4 {
		whole = fmt.Sprintf("load_%d_bytes(from)", bytes)
	}
	k.Define(FromTypes, prefix+"_DST_WORDS_T", wordsType(source.Type, widths.Dst))
	k.Define(FromLayout, prefix+"_ELEMENTS", source.Stored())
	k.Define(FromVariant, prefix+"_WORDS_LANES", widths.Source)
	k.Line("INLINE %[1]s_WORDS_T read_%[2]s_words(__global const %[1]s_DATA_T *from) { return %[3]s; }", prefix, name, whole)
	k.Line("INLINE %[1]s_WORDS_T load_%[2]s_words(__global const %[1]s_DATA_T *data, INDEX_T at) {", prefix, name)
	k.Line("  at = min(at, (INDEX_T)((%[1]s_ELEMENTS - 1) / %[1]s_WORDS_LANES * %[1]s_WORDS_LANES));", prefix)
	k.Line("  if (PTX_ARCH || %[1]s_ELEMENTS %% %[1]s_WORDS_LANES == 0 ? 1 : at + %[1]s_WORDS_LANES <= %[1]s_ELEMENTS) return read_%[2]s_words(data + at);", prefix, name)
	k.Line("  union { %[1]s_WORDS_T all; %[1]s_DATA_T lane[%[1]s_WORDS_LANES]; } x;", prefix)
	k.Line("  UNROLL for (int i = 0; i < %[1]s_WORDS_LANES; i++) x.lane[i] = at + i < %[1]s_ELEMENTS ? data[at + i] : 0;", prefix)
	k.Line("  return x.all;")
	k.Line("}\n")
}

// WordStorer defines STORE_DST_WORDS, which writes an aligned vector.
func (k *Kernel) WordStorer(dst op.Tensor, lanes int64) {
	store := "(*(__global DST_WORDS_T *)(to) = (x))"
	if bytes, inWords := k.defineWords("dst", dst.Type, lanes); inWords {
		store = fmt.Sprintf("store_%d_bytes(x, to)", bytes)
	}
	k.Define(FromTypes, "STORE_DST_WORDS(x, to)", store)
}
