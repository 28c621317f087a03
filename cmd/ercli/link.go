package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newLinkCommand() *cobra.Command {
	return a.newDecisionCommand(engine.Decision{Same: true}, &cobra.Command{
		Use:   "link STORE ID ID",
		Short: "Merge the clusters of two records",
		Long: `Make the clusters of two records one from now on, whatever their score. If a veto,
link-only or another decision keeps some members out, they are listed with the reason.
A decision that contradicts others is refused. The next fit learns from the example.`,
		Example: `  ercli link crm.erdb 5 11 --author ana
  ercli link crm.erdb 5 11 --forget`,
	})
}

func (a *app) newUnlinkCommand() *cobra.Command {
	return a.newDecisionCommand(engine.Decision{}, &cobra.Command{
		Use:   "unlink STORE ID ID",
		Short: "Decide that two records are not the same",
		Long: `Keep two records in different clusters from now on, whatever their score. Scores decide
where the other members go; use detach to say which record is the wrong one.
A decision that contradicts others is refused. The next fit learns from the example.`,
		Example: `  ercli unlink crm.erdb 1 6
  ercli unlink crm.erdb 5 11 --replace
  ercli unlink crm.erdb 1 6 --forget`,
	})
}

func (a *app) newDetachCommand() *cobra.Command {
	return a.newDecisionCommand(engine.Decision{Detached: true}, &cobra.Command{
		Use:   "detach STORE ID",
		Short: "Remove one record from its cluster",
		Long: `Take one record out of its cluster and keep it out, even after the other members
are deleted. No other record moves.`,
		Example: `  ercli detach crm.erdb 6
  ercli detach crm.erdb 6 --forget`,
	})
}

func (a *app) newDecisionCommand(decision engine.Decision, cmd *cobra.Command) *cobra.Command {
	request := engine.DecisionRequest{Decision: decision}
	cmd.Flags().BoolVar(&request.Withdraw, "forget", false, "withdraw the decision, and restore the earlier clusters")
	cmd.Flags().StringVar(&request.Author, "author", "", "the `NAME` to record; with --forget, withdraw no one else's decision")
	cmd.Args = arguments(2, 2)
	if !decision.Detached {
		cmd.Flags().BoolVar(&request.Replace, "replace", false, "replace the opposite decision on these two records, in one commit")
		cmd.Args = arguments(3, 3)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.writing(args[0], func(db remote.Store) error { return a.decide(cmd.Context(), db, request, args[1:]) })
	}
	return cmd
}

// decisionSummary is where a decision has left its records.
type decisionSummary struct {
	Left  engine.Member `json:"left"`
	Right engine.Member `json:"right,omitzero"`
	engine.DecisionResult
}

func (a *app) decide(ctx context.Context, db remote.Store, request engine.DecisionRequest, addresses []string) (err error) {
	if request.Detached {
		request.Left, err = resolve(ctx, db, addresses[0])
	} else {
		request.Left, request.Right, err = resolvePair(ctx, db, addresses)
	}
	if err != nil {
		return err
	}
	var s decisionSummary
	if s.DecisionResult, err = db.Decide(ctx, request); err != nil {
		return err
	}
	if s.Left, err = db.Record(ctx, request.Left); err == nil && !request.Detached {
		s.Right, err = db.Record(ctx, request.Right)
	}
	if err != nil {
		return err
	}
	return a.summarise(s, s.compose)
}

// maxListed is how many records or reasons a summary names. --json has them all.
const maxListed = 20

func (s decisionSummary) compose(p *page) {
	switch left, right := s.Left, s.Right; {
	case right.ID == "" && left.ClusterSize == 1:
		p.linef("%s is %salone in cluster %d.", left.Key(), when(!s.Changed, "already "), left.Cluster)
	case right.ID == "":
		p.linef("%s is in cluster %d, which has %s.", left.Key(), left.Cluster, count(left.ClusterSize, "record"))
	case left.Cluster == right.Cluster:
		p.linef("%s and %s are together in cluster %d, which has %s.", left.Key(), right.Key(), left.Cluster, count(left.ClusterSize, "record"))
	default:
		p.linef("%s is in cluster %d, and %s in cluster %d.", left.Key(), left.Cluster, right.Key(), right.Cluster)
	}
	for _, move := range s.Moves {
		p.linef("Moved %s from cluster %d to cluster %d.", formatKeys(move.Records), move.From, move.To)
	}
	for _, e := range s.Exclusions[:min(len(s.Exclusions), maxListed)] {
		p.linef("%s stays out: %s.", e.Record, e.Reason)
	}
	if more := len(s.Exclusions) - maxListed; more > 0 {
		p.linef("Not shown: %s; --json lists all that stay out.", count(more, "record"))
	}
}

func formatKeys(keys []engine.Key) string {
	var names []string
	for _, key := range keys[:min(len(keys), maxListed)] {
		names = append(names, key.String())
	}
	return strings.Join(names, ", ") + when(len(keys) > maxListed, " and "+count(len(keys)-maxListed, "other"))
}
