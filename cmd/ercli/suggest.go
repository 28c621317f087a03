package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// nearest returns the choice that typed is most likely a slip for, or "".
func nearest(typed string, choices []string) string {
	typed = textnorm.ColumnKey(typed)
	best, least := "", min(len(typed), 3+len(typed)/8)
	for _, choice := range choices {
		key := textnorm.ColumnKey(choice)
		distance := levenshtein.ComputeDistance(typed, key)
		if len(typed) >= 3 && strings.HasPrefix(key, typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	return best
}

// suggest ends a message about a name that is not among the choices.
func suggest(typed string, choices []string) string {
	if choice := nearest(typed, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "the choices are " + abridge(choices, 20)
}

func abridge(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), number(len(items)-most))
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if name := nearest(unknown.GetSpecifiedName(), names); name != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, name)
	}
	return err
}

// offer makes the shell complete a flag's value from choices.
func offer(cmd *cobra.Command, flag string, choices ...string) {
	// It fails only for a flag that is missing, which every test would show.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
