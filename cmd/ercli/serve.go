package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
	"github.com/erdb/erdb/engine/remote"
)

// tokenVariable holds the token, which as an argument other users could read.
const tokenVariable = "ERDB_TOKEN"

type serveFlags struct {
	store                        storeFlags
	listen, tokenFile, backupDir string
	hosts                        []string
	readOnly                     bool
	maxBody                      byteSize
	timeout                      time.Duration
}

func (a *app) newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve STORE",
		Short: "Serve the review page and the HTTP API",
		Long: `Serve a store until interrupted, and create it if need be. Open the address in a browser
to search records and answer the least certain pairs. /openapi.json describes the JSON API.
Other commands on the store keep working meanwhile, through this server.

An address other than loopback needs a token, from --token-file or ` + tokenVariable + `.`,
		Example: `  ercli serve crm.erdb
  curl localhost:7437/v1/match -d '{"name": "Ann Lee", "city": "Leeds"}'
  ercli serve crm.erdb --listen :7437 --token-file token.txt --allow-host erdb.internal`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.serve(cmd.Context(), args[0], &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7437", "the `HOST:PORT` to listen on; port 0 picks a free one")
	flags.StringVar(&f.tokenFile, "token-file", "", "require the token in `FILE` as \"Authorization: Bearer TOKEN\"")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "also answer to these host `NAMES`")
	flags.BoolVar(&f.readOnly, "read-only", false, "refuse every change, and let other readers open the store")
	flags.StringVar(&f.backupDir, "backup-dir", "", "let POST /v1/backup make copies in `DIR`")
	flags.Var(&f.maxBody, "max-body", fmt.Sprintf("the largest body of a request (default %dMB)", httpapi.DefaultMaxBodyBytes>>20))
	flags.DurationVar(&f.timeout, "timeout", httpapi.DefaultTimeout, "the longest `TIME` that a request may take")
	f.store.register(cmd)
	return cmd
}

func (f *serveFlags) token() (string, error) {
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv(tokenVariable)), nil
	}
	content, err := os.ReadFile(f.tokenFile)
	token := strings.TrimSpace(string(content))
	if err == nil && token == "" {
		err = usagef("%s is empty; put a token of at least %d characters in it", f.tokenFile, httpapi.MinTokenLength)
	}
	return token, err
}

// options returns the address to listen on and the handler's options, having
// checked them, so that a wrong call opens no port and creates no store.
func (f *serveFlags) options(dir string) (*net.TCPAddr, httpapi.Options, error) {
	o := httpapi.Options{Hosts: f.hosts, MaxBodyBytes: int64(f.maxBody), Timeout: f.timeout, BackupDir: f.backupDir, Title: titleOf(dir)}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, o, usagef("--listen takes HOST:PORT, such as 127.0.0.1:7437, not %q", f.listen)
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, o, usagef("--listen: %v", err)
	}
	if o.Token, err = f.token(); err != nil {
		return nil, o, err
	}
	if o.Token == "" && !address.IP.IsLoopback() {
		return nil, o, usagef("other machines could reach %s, so it needs a token: set %s, or give --token-file", f.listen, tokenVariable)
	}
	if o.BackupDir != "" && within(o.BackupDir, dir) {
		return nil, o, usagef("--backup-dir is inside the store %s; put it somewhere else", dir)
	}
	if host != "" {
		o.Hosts = append(o.Hosts, host)
	}
	return address, o, withCure(dir, o.Validate())
}

type serveSummary struct {
	URL string `json:"url"`
	storeSize
	Notes []string `json:"notes,omitempty"`
}

func (a *app) serve(ctx context.Context, dir string, f *serveFlags) error {
	address, options, err := f.options(dir)
	if err != nil {
		return err
	}
	options.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
	storeOptions, err := f.store.options(a, dir, nil)
	if err != nil {
		return err
	}
	storeOptions.ReadOnly, storeOptions.MustExist = f.readOnly, f.readOnly
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w\nChoose another address with --listen", err)
	}
	defer func() { _ = listener.Close() }() // serving has closed it, if it began
	err = a.withLocalStore(dir, storeOptions, func(db *engine.DB) error {
		if !f.readOnly {
			if err := a.upgradeIfNeeded(remote.Local{DB: db}, dir); err != nil {
				return err
			}
		}
		handler, err := httpapi.New(db, options)
		if err != nil {
			return err
		}
		stats, err := db.Stats(ctx)
		if err != nil {
			return err
		}
		s := serveSummary{URL: urlOf(listener.Addr().(*net.TCPAddr)), storeSize: sizeOf(stats)}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		servers, ctx := errgroup.WithContext(ctx)
		servers.Go(func() error { return httpapi.Serve(ctx, listener, handler) })
		// A read-only server changes no file, and other readers can open its store themselves.
		if !f.readOnly {
			if socket, err := remote.ListenInStore(dir); err != nil {
				s.Notes = append(s.Notes, fmt.Sprintf("other commands need --server %s, since the store cannot have a socket: %v", s.URL, err))
			} else {
				servers.Go(func() error {
					return socket.Serve(ctx, remote.Handler{Store: remote.Local{DB: db}}, cmp.Or(f.timeout, httpapi.DefaultTimeout))
				})
			}
		}
		err = a.summarise(s, func(p *page) {
			p.styledf(bold, "Serving %s at %s", dir, s.URL)
			p.linef("%s. Press Ctrl-C to stop.", s.storeSize)
			p.notes(s.Notes)
			if db.NeedsUpgrade() {
				p.linef("Note: the store is from another version. Matching and review need 'ercli upgrade %s' first.", shellWord(dir))
			}
			if !address.IP.IsLoopback() {
				p.linef("Note: the token and the records travel unencrypted; put a TLS proxy in front on a network that you do not trust.")
			}
		})
		if err != nil {
			cancel()
		}
		return errors.Join(err, servers.Wait())
	})
	if isOnly(err, context.Canceled) {
		return nil
	}
	return err
}

// urlOf is where a browser on this machine finds a listener.
func urlOf(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d/", address.Port)
	}
	return fmt.Sprintf("http://%s/", address)
}
