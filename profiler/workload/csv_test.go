package workload

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const want = "12 gemm 1024x2x3 --batch 4 --dt f16 --trans nt --post bias,relu"
	const clean = "m,n,k,ta,tb,batch,dt,post,count\n1024,2,3,0,1,4,f16,\"bias,relu\",12\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	requireProblems(t, Options{}, map[string]string{
		clean: want, wide: want, strings.ReplaceAll(clean, "\n", "\r"): want, clean + "\n# again\n" + clean: want + " | " + want,
		"\ufeffGEMM sizes (m, n, k);;\r\n;;\r\n Count ;K;N;M;Trans_B;Post;DT;Batch;\r\n;;;\r\n12,00;3;2;1 024;TRUE;bias,relu;FP16;4;\r\n": want,
		"2024 results\n\n\tM\tN\tK\tTB\tpost\tdtype\tbatch\tcount\n\t1,024\t2.0\t3\tT\tbias + relu\tfloat16\t4\t12":                       want,
		"sep=,\n\"m\", \"n\", \"k\", \"batch\"\n1, 2, 3, 1\n1, 2, 3, 2x1:3":                                                               "1 gemm 1x2x3 | 1 gemm 1x2x3 --batch 2x1:3",
		"#,m,n,k,name\n#1,1,2,3,\"two\nlines\"":                                                                                           "1 gemm 1x2x3",
		"name,m,n,k\na,1.024E+03,2.000000e+00,3\nTotal,1024,2,3":                                                                          "1 gemm 1024x2x3",
		"m,n,k,Trans\n1,2,3,NT\n1,2,3,":                                                                                                   "1 gemm 1x2x3 --trans nt | 1 gemm 1x2x3",
		"m,n,k,dt\n1,2,3,int4":                                                                                                            "1 skipped: gputop has no type i4",
	})
	read := mustRead(t, "file", "m,n,k,Name,alpha\n1,2,3,\"=fc, \"\"1\"\"\",2", Options{})
	if read.Entries[0].Name != `=fc, "1"` || len(read.Warnings) != 1 || !strings.Contains(read.Warnings[0], `does not use "alpha"`) {
		t.Errorf("got %+v", read)
	}
}

func TestMalformedCSVNamesItsLine(t *testing.T) {
	requireErrors(t, Options{}, map[string]string{
		"title\nm,n\n1,2":                      "file:2: the header has no column k",
		"m,n,k,M\n1,2,3,4":                     "file:1: there are two columns for m",
		"1,2,3\n4,5,6":                         "file:1: this is not",
		"m,n,k\n":                              "has no problems",
		"title\n\nm,n,k\n1,2,3\n\n1,2":         "file:6: column k: the cell is empty",
		"m,n,k\n1,0,3":                         `file:2: column n: "0" is not a positive`,
		"m,n,k\n1,2.5,3":                       `"2.5" is not`,
		"m,n,k\n1,1.05E+06,3":                  "plain digits",
		"m;n;k\n1.024;2;3":                     "1.024 is ambiguous",
		"m,n,k\n99999999999999999999,2,3":      "too large",
		"m,n,k,trans\n1,2,3,x":                 "file:2: --trans",
		"m,n,k,trans,tb\n1,2,3,nt,1":           "not both",
		"--preset small-layer":                 "file:1: --preset is not part of a problem",
		"m,n,k,ta\n1,2,3,2":                    "column ta",
		"m,n,k,dt\n1,2,3,f17":                  "column dt",
		"m,n,k,post\n1,2,3,bias,relu":          `file:2: "relu" is past the header's 4 columns`,
		"m,n,k,post\n1,2,3,rleu":               `file:2: --post: rleu`,
		"m,n,k,name\n1,2,3,\"open\n4,5,6,next": "file:2: extraneous or missing \"",
	})
}
