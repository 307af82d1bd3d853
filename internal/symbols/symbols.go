// Package symbols binds Go functions to a library that was opened at run time.
package symbols

import "github.com/ebitengine/purego"

// Bind points each function at the symbol of that name. Unlike purego's own helper, it
// reports a missing symbol instead of panicking.
func Bind(library uintptr, functions map[string]any) error {
	for name, function := range functions {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(function, address)
	}
	return nil
}
