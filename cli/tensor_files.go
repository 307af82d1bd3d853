package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gputop/cli/internal/npy"
	"gputop/kernels/op"
	"gputop/profiler"
)

// readInputs takes each NAME=FILE.npy or NAME=NUMBER. The last one for a name wins.
func readInputs(request *profiler.Request, problem *op.Problem, assignments []string) error {
	request.Constants, request.Tensors = map[string]string{}, map[string][]byte{}
	inputs := problem.Inputs()
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if name == "" || value == "" {
			return fmt.Errorf("--input %s: the form is NAME=FILE.npy or NAME=NUMBER", assignment)
		}
		delete(request.Constants, name)
		delete(request.Tensors, name)
		index := slices.IndexFunc(inputs, func(t op.Tensor) bool { return t.Name == name })
		_, err := strconv.ParseFloat(value, 64)
		switch {
		case err == nil:
			request.Constants[name] = value
		case errors.Is(err, strconv.ErrRange):
			return fmt.Errorf("--input %s: the number is out of range", assignment)
		case index < 0:
			request.Tensors[name] = nil // The run warns that it is not used.
		default:
			if request.Tensors[name], err = npy.Read(value, inputs[index]); err != nil {
				return fmt.Errorf("--input %s: %w", name, err)
			}
		}
	}
	return nil
}

func saveTensors(folder string, problem *op.Problem, result profiler.Result) error {
	tensors := problem.Inputs()
	for _, plan := range []string{profiler.Fused, profiler.Unfused} {
		output := problem.Dst
		output.Name += "." + plan
		tensors = append(tensors, output)
	}
	for _, t := range tensors {
		if data, found := result.Tensors[t.Name]; found {
			if err := npy.Write(filepath.Join(folder, t.Name+".npy"), t, data); err != nil {
				return err
			}
		}
	}
	return nil
}
