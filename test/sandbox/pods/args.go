package pods

import (
	"slices"
	"strings"
)

// Args is a command line. Its methods take a flag's name without dashes, and find it with one dash or two.
type Args []string

// Get returns the value of a flag's last occurrence, written as -name=value or as -name value.
func (a Args) Get(name string) (string, bool) {
	for i, arg := range slices.Backward(a) {
		if !isFlag(arg, name) {
			continue
		}
		if _, value, ok := strings.Cut(arg, "="); ok {
			return value, true
		}
		if i+1 < len(a) {
			return a[i+1], true
		}
	}
	return "", false
}

// Set replaces the value of a flag wherever it occurs, or else appends the flag.
func (a *Args) Set(name, value string) {
	args, found := *a, false
	for i, arg := range args {
		if !isFlag(arg, name) {
			continue
		}
		if flag, _, ok := strings.Cut(arg, "="); ok {
			args[i], found = flag+"="+value, true
		} else if i+1 < len(args) {
			args[i+1], found = value, true
		}
	}
	if !found {
		*a = append(args, "--"+name+"="+value)
	}
}

// DropSwitch removes a boolean flag.
func (a *Args) DropSwitch(name string) {
	*a = slices.DeleteFunc(*a, func(arg string) bool { return isFlag(arg, name) })
}

func isFlag(arg, name string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return flag == "-"+name || flag == "--"+name
}
