package main

import (
	"context"
	"errors"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

// writeNetChanges writes one row for each record whose cluster changed after the change numbered since.
func writeNetChanges(ctx context.Context, db remote.Store, since uint64, hasSource bool, out *exportWriter) error {
	columns := table.Strings("id")
	if hasSource {
		columns = table.Strings("id", "source")
	}
	columns = append(columns, table.Column{Name: "previous_cluster_id", Type: table.Integer}, table.Column{Name: "cluster_id", Type: table.Integer})
	if err := out.start(columns); err != nil {
		return err
	}
	formatCluster := func(id engine.ClusterID) string { return when(id != 0, clusterName(id)) }
	var row []string
	next, err := db.NetChanges(ctx, since, func(c engine.NetChange) error {
		if row = append(row[:0], c.ID); hasSource {
			row = append(row, c.Source)
		} else if c.Source != "" {
			return errFirstSource
		}
		row = append(row, formatCluster(c.Previous), formatCluster(c.Cluster))
		return out.write(row)
	})
	out.NextSince = &next
	return err
}

var errFirstSource = errors.New("the store got its first source while the export was starting; run it again")
