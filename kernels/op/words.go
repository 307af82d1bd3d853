package op

import "slices"

var transpositions = []string{"nn", "nt", "tn", "tt"}

// Words lists what can be typed for a topic, for completion: operation, type, shape, trans,
// layout (common tags only), post, or activation or binary for their --alg.
func Words(topic string) []string {
	switch topic {
	case "operation":
		return []string{string(GEMM), string(Activation), string(Binary), string(Reorder)}
	case "type":
		return namesOf(typeFacts)
	case "shape":
		return []string{"full", "scalar", "channel"}
	case "trans":
		return slices.Clone(transpositions)
	case "layout":
		return []string{"abx", "axb", "aBx16b", "ABx16a16b", "ABx32a16b", "ABx4a4b"}
	case "post":
		return slices.Sorted(slices.Values(slices.Concat(namesOf(activations), binaryAlgs, namesOf(channelSteps), otherSteps)))
	case string(Activation):
		return namesOf(activations)
	case string(Binary):
		return append(slices.Clone(binaryAlgs), "select")
	}
	return nil
}
