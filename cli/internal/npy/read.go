// Package npy moves tensors between NumPy's files, in logical shape, and the device's layout.
package npy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"

	npyio "codeberg.org/sbinet/npyio/npy"
	"github.com/x448/float16"

	"gputop/kernels/op"
	"gputop/kernels/ref"
)

var numericType = regexp.MustCompile(`^'?([<>|=]?)(b1|[iu][1248]|f[248])'?$`)

// Read loads a file of any numeric type and order as the contents of t. Its shape must be
// t's, apart from dimensions of 1.
func Read(path string, t op.Tensor) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	reader := bufio.NewReader(file)
	header, err := readHeader(reader)
	if err != nil {
		return nil, fmt.Errorf("%s is not a .npy file as numpy.save writes it: %w", path, err)
	}
	parts := numericType.FindStringSubmatch(header.Descr.Type)
	if parts == nil {
		return nil, fmt.Errorf("%s holds %.80s, and gputop reads booleans, integers and floats of up to 64 bits", path, header.Descr.Type)
	}
	var shape op.Shape
	for _, size := range header.Descr.Shape {
		shape = append(shape, int64(size))
	}
	if !slices.Equal(withoutOnes(shape), withoutOnes(t.Shape)) {
		return nil, fmt.Errorf("%s has shape (%s), but %s is %s", path, shape, t.Name, t.Shape)
	}
	element := make([]byte, parts[2][1]-'0')
	cutShort := fmt.Errorf("%s is cut short: it has fewer than the %d values that its header promises", path, shape.Elements())
	if stat, err := file.Stat(); err == nil && stat.Mode().IsRegular() && stat.Size() < shape.Elements()*int64(len(element)) {
		return nil, cutShort
	}
	array := ref.NewArray(t, make([]byte, t.Bytes()))
	for at := range points(t.Shape, header.Descr.Fortran) {
		if _, err := io.ReadFull(reader, element); err != nil {
			return nil, cutShort
		}
		if parts[1] == ">" {
			slices.Reverse(element)
		}
		store(&array, t.Offset(at), parts[2][0], element)
	}
	return array.Data, nil
}

func readHeader(reader *bufio.Reader) (header npyio.Header, err error) {
	damaged := errors.New("its header is damaged or cut short")
	start, err := reader.Peek(12)
	switch {
	case errors.Is(err, io.EOF):
		return header, damaged
	case err != nil:
		return header, err
	case string(start[:2]) == "PK":
		return header, errors.New("it is an archive, such as .npz or .pt: save the one array by itself")
	case string(start[:6]) != string(npyio.Magic[:]):
		return header, errors.New("it does not start as one")
	case start[6] > 1 && binary.LittleEndian.Uint32(start[8:]) > 1<<20:
		// The library believes the header's stated length, and panics on a malformed one.
		return header, damaged
	case start[6] == 3:
		start[6] = 2 // The library stops at version 2, from which 3 differs only in allowing UTF-8.
	}
	defer func() {
		if recover() != nil {
			err = damaged
		}
	}()
	parsed, err := npyio.NewReader(reader)
	if err != nil {
		return header, damaged
	}
	return parsed.Header, nil
}

func withoutOnes(shape op.Shape) op.Shape {
	return slices.DeleteFunc(slices.Clone(shape), func(size int64) bool { return size == 1 })
}

// store takes one little-endian element of NumPy's kind b, i, u or f.
func store(array *ref.Array, offset int64, kind byte, element []byte) {
	var padded [8]byte
	copy(padded[:], element)
	bits, unused := binary.LittleEndian.Uint64(padded[:]), 64-8*len(element)
	switch {
	case kind == 'i':
		array.SetInt(offset, int64(bits)<<unused>>unused)
	case kind != 'f' && bits > math.MaxInt64:
		array.SetFloat(offset, float64(bits))
	case kind != 'f':
		array.SetInt(offset, int64(bits))
	case len(element) == 2:
		array.SetFloat(offset, float64(float16.Frombits(uint16(bits)).Float32()))
	case len(element) == 4:
		array.SetFloat(offset, float64(math.Float32frombits(uint32(bits))))
	default:
		array.SetFloat(offset, math.Float64frombits(bits))
	}
}
