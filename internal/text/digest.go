package text

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Digest names some values in stored files. It goes by their JSON, whose keys are kept from
// release to release, so a field that is added and left empty does not change it.
func Digest(values ...any) string {
	encoded, err := json.Marshal(values)
	if err != nil {
		panic(err) // Callers pass only plain data.
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}
