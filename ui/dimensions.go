package ui

import (
	"fmt"
	"strconv"
	"strings"
)

// shapeWords takes a canonical problem apart at its shapes.
func shapeWords(problem string) (words []string, shapes [][]string) {
	words = strings.Fields(problem)
	for _, word := range words[1:] {
		if strings.HasPrefix(word, "--") {
			break
		}
		shapes = append(shapes, strings.Split(word, "x"))
	}
	return words, shapes
}

// sizeAt is a dimension's size, and 0 past the rank.
func sizeAt(problem string, dim int) (size int64) {
	_, shapes := shapeWords(problem)
	for _, shape := range shapes {
		if dim < len(shape) {
			own, _ := strconv.ParseInt(shape[len(shape)-1-dim], 10, 64) // The text is canonical.
			size = max(size, own)
		}
	}
	return size
}

// resized leaves a broadcast side at 1.
func resized(problem string, dim int, size int64) string {
	words, shapes := shapeWords(problem)
	for i, shape := range shapes {
		if at := len(shape) - 1 - dim; at >= 0 && shape[at] == fmt.Sprint(sizeAt(problem, dim)) {
			shape[at] = fmt.Sprint(size)
		}
		words[1+i] = strings.Join(shape, "x")
	}
	return strings.Join(words, " ")
}

func rankOf(problem string) (rank int) {
	for sizeAt(problem, rank) > 0 {
		rank++
	}
	return rank
}
