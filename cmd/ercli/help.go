package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const sectionAnnotation = "section"

// addFlagSection adds flags that the help shows together, under their set's name.
func addFlagSection(cmd *cobra.Command, section *pflag.FlagSet) {
	section.SortFlags = false
	cmd.Flags().SortFlags = false
	section.VisitAll(func(f *pflag.Flag) {
		f.Annotations = map[string][]string{sectionAnnotation: {section.Name()}}
		cmd.Flags().AddFlag(f)
	})
}

// flagSections lists a command's flags by section, its own first.
func (a *app) flagSections(cmd *cobra.Command) string {
	const own, general = "Options", "General"
	titles, sets := []string{own}, map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		title := own
		if section, ok := f.Annotations[sectionAnnotation]; ok {
			title = section[0]
		} else if f.Name == "help" || f.Name == "version" || cmd.Root().PersistentFlags().Lookup(f.Name) != nil {
			title = general
		}
		if sets[title] == nil {
			sets[title] = pflag.NewFlagSet(title, pflag.ContinueOnError)
			sets[title].SortFlags = false
		}
		if sets[title].AddFlag(f); title != general && !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	})
	var b strings.Builder
	for _, title := range append(titles, general) {
		if set := sets[title]; set != nil {
			fmt.Fprintf(&b, "\n%s:\n%s", title, set.FlagUsagesWrapped(a.stdout.width))
		}
	}
	return b.String()
}

// printUsage is the part of a command's help that follows its description.
func (a *app) printUsage(cmd *cobra.Command) error {
	var b strings.Builder
	call := cmd.UseLine()
	if cmd.HasAvailableSubCommands() {
		call = cmd.CommandPath() + " COMMAND [flags]"
	}
	fmt.Fprintf(&b, "Usage:\n  %s\n", call)
	if cmd.HasExample() {
		fmt.Fprintf(&b, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, group := range append(slices.Clone(cmd.Groups()), &cobra.Group{Title: "Commands:"}) {
		title := "\n" + group.Title + "\n"
		if group.ID == "" && !cmd.HasParent() {
			title = "\nOther commands:\n"
		}
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && sub.IsAvailableCommand() {
				fmt.Fprintf(&b, "%s  %-*s %s\n", title, sub.NamePadding(), sub.Name(), sub.Short)
				title = ""
			}
		}
	}
	b.WriteString(a.flagSections(cmd))
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&b, "\nRun '%s COMMAND --help' for a command's examples and options.\n", cmd.CommandPath())
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), b.String())
	return err
}
