package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gputop/kernels/op"
	"gputop/kernels/ref"
	"gputop/profiler"
)

func (r *run) makeInputs() error {
	r.announce(nil, "making inputs", r.hostDeadline())
	given := ref.Inputs{}
	var names []string
	for _, t := range r.problem.Inputs() {
		names = append(names, t.Name)
		if text, found := r.request.Constants[t.Name]; found {
			array, err := constantArray(t, text)
			if err != nil {
				return profiler.BadInput(err)
			}
			given[t.Name] = array
		}
		if data, found := r.request.Tensors[t.Name]; found {
			if int64(len(data)) != t.Bytes() {
				return profiler.BadInput(fmt.Errorf("input %s has %d bytes, not %d", t.Name, len(data), t.Bytes()))
			}
			given[t.Name] = ref.NewArray(t, data)
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(r.request.Constants)), slices.Sorted(maps.Keys(r.request.Tensors))) {
		if !slices.Contains(names, name) {
			r.warn("input %s is not used: this problem reads %s", name, strings.Join(names, ", "))
		}
	}
	r.randomFactors = given["a"].Data == nil && given["b"].Data == nil

	var err error
	if r.inputs, err = ref.Seed(r.problem, r.request.Seed, given); err != nil {
		return profiler.BadInput(err)
	}
	for name, array := range r.inputs {
		r.keep(name, array.Data)
	}
	return nil
}

func constantArray(t op.Tensor, text string) (ref.Array, error) {
	array := ref.NewArray(t, make([]byte, t.Bytes()))
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && whole != 0 {
		array.SetInt(0, whole)
	} else if number, err := strconv.ParseFloat(text, 64); err == nil {
		array.SetFloat(0, number)
	} else {
		return ref.Array{}, fmt.Errorf("input %s: %q is not a number", t.Name, text)
	}
	for filled := t.Type.Size(); filled < t.Bytes(); filled *= 2 {
		copy(array.Data[filled:], array.Data[:filled])
	}
	return array, nil
}

func (r *run) keep(name string, data []byte) {
	if !r.request.Keep {
		return
	}
	if r.result.Tensors == nil {
		r.result.Tensors = map[string][]byte{}
	}
	r.result.Tensors[name] = data
}
