// Package version names the commit that this binary was built from.
package version

import "runtime/debug"

// Unknown is the commit of a build made outside a git clone.
const Unknown = "unknown"

// stamp is set by the Makefile, since Go records no commit in a linked work tree.
var stamp string

// Commit is twelve digits of the hash, with -dirty after them if files had been edited.
func Commit() string {
	if stamp != "" {
		return stamp
	}
	commit, dirty := Unknown, ""
	if build, known := debug.ReadBuildInfo(); known {
		for _, setting := range build.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value[:min(12, len(setting.Value))]
			case setting.Key == "vcs.modified" && setting.Value == "true":
				dirty = "-dirty"
			}
		}
	}
	return commit + dirty
}
