package jit

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

var anyonesFiles = map[string]string{
	"main.cl":    "#include \"lib/once.h\"\n#include <lib/once.h>\n#undef TILE\n#define TILE \\\n  4\n#include \"twice.h\"\n#include \"twice.h\"\n#include \"absent.h\"\n",
	"lib/once.h": "#pragma once\n#include \"near.h\"\n",
	"lib/near.h": "# define F(a, b)  a + \\\n b\n#include \"once.h\"",
	"twice.h":    "x;",
}

func TestAssembleFile(t *testing.T) {
	source, err := AssembleFile([]Macro{{"TILE", "8", OriginOverride}}, "main.cl", anyonesFiles)
	want := "#define TILE 8 # define F(a, b) a + \\ b x; x; #include \"absent.h\""
	if got := strings.Join(strings.Fields(source.Text), " "); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if !reflect.DeepEqual(source.Macros, []Macro{{"TILE", "8", OriginOverride}, {"F(a, b)", "a + b", originFile}}) {
		t.Errorf("macros: %v", source.Macros)
	}
	last := strings.Count(source.Text, "\n")
	got := source.Diagnose(fmt.Sprintf("<kernel>:%d:1: error: bad\n<kernel>:6:2: note: expanded from macro 'F'", last))
	if len(got) != 1 || got[0].File != "main.cl" || got[0].Line != 8 || got[0].Macro != "F(a, b)" {
		t.Errorf("diagnostics: %+v", got)
	}
}

func TestIncludesThatMultiplyAreRefused(t *testing.T) {
	files := map[string]string{"40": strings.Repeat("\n", 5000)}
	for i := range 40 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("#include \"%d\"\n", i+1), 2)
	}
	if _, err := AssembleFile(nil, "0", files); err == nil || !strings.Contains(err.Error(), "lines") {
		t.Errorf("got %v", err)
	}
}

func TestEachEntryHasItsOwnResources(t *testing.T) {
	const log = "Compiling entry function 'ab' for 'sm_90'\n4 bytes spill stores\nUsed 99 registers\nCompiling entry function 'a' for 'sm_90'\nUsed 8 registers"
	if *ReadEntryResources(log, "a") != (Resources{Registers: 8}) || *ReadEntryResources(log, "ab") != (Resources{99, 4, 0}) || ReadEntryResources(log, "b") != nil {
		t.Error("a kernel got another's resources")
	}
}

func FuzzAssembleFile(f *testing.F) {
	for _, text := range anyonesFiles {
		f.Add(text, "<kernel>:2:9: error: bad")
	}
	f.Fuzz(func(t *testing.T, text, log string) {
		files := map[string]string{"main.cl": text, "twice.h": "x;"}
		source, err := AssembleFile([]Macro{{"TILE", "8", OriginOverride}}, "main.cl", files)
		if err != nil {
			return
		}
		for _, d := range source.Diagnose(log) {
			if content, found := files[d.File]; found && !strings.Contains(strings.Split(content, "\n")[d.Line-1], d.Excerpt) {
				t.Errorf("%+v is not at its line", d)
			}
		}
	})
}
