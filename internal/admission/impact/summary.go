package impact

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Subject names the pool or the firewall.
func (c Change) Subject() string {
	if c.Pool == "" {
		return "firewall"
	}
	return "pool " + c.Pool
}

// Verdict summarizes the change in one line, without its causes and notes.
func (c Change) Verdict() string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	add(c.Effect == None, "changes nothing")
	add(c.Effect == Live, "applies live")
	add(c.Effect == InPlace, "updates in place")
	add(c.Effect == Create && c.Added.Max == 0, "starts without machines")
	add(c.Effect == Free && !c.Wipes(), "goes, and has no machines")
	add(c.Replaced.Max > 0, "REPLACES "+c.Replaced.Of("machine")+c.wiping(c.Replaced))
	add(c.Freed.Max > 0, "FREES "+c.Freed.Of("machine")+c.wiping(c.Freed))
	add(c.Releases, "RELEASES any node that waits for consent and wipes its disks")
	add(c.Offline, "takes the shoot OFFLINE")
	if c.Added == c.Spare {
		add(c.Added.Max > 0, "allocates "+c.Added.Of("server")+" of size "+c.Size)
	} else {
		add(c.Added.Max > 0, "adds "+c.Added.Of("machine"))
		add(c.Spare.Max > 0, "needs "+c.Spare.Of("spare server")+" of size "+c.Size)
	}
	add(c.Replaced.Max > 0 && c.Spare.Max == 0, "needs no spare server")
	return strings.Join(parts, "; ")
}

func (c Change) wiping(machines Count) string {
	switch {
	case c.Pool == "":
		return ""
	case machines.Max == 1:
		return " and wipes its disks"
	default:
		return " and wipes their disks"
	}
}

// Of puts the range before a noun with a regular plural.
func (c Count) Of(noun string) string {
	if c.Max != 1 {
		noun += "s"
	}
	return c.String() + " " + noun
}

func (c Count) String() string {
	switch c.Min {
	case c.Max:
		return strconv.Itoa(c.Max)
	case 0:
		return fmt.Sprintf("up to %d", c.Max)
	default:
		return fmt.Sprintf("%d to %d", c.Min, c.Max)
	}
}

func (c Cause) String() string {
	if c.From == "" && c.To == "" {
		return c.Field
	}
	return fmt.Sprintf("%s: %s -> %s", c.Field, cmp.Or(c.From, "(unset)"), cmp.Or(c.To, "(unset)"))
}
