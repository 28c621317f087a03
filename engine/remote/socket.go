package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	// socketName is the unix socket in a served store's directory.
	socketName = "ERDB.sock"
	// stagingName is a private directory that holds the socket until it has its permissions.
	stagingName = "ERDB.sock.new"
	// rootName is the store's file whose permissions the socket gets.
	rootName = "ERDB"
	// maxAddressBytes fits the sun_path of every platform.
	maxAddressBytes = 103
)

// Socket is a unix socket in a store's directory. Connecting to it takes the
// permission to write the store's files.
type Socket struct {
	listener *net.UnixListener
	path     string
}

// ListenInStore creates the socket of the store in dir, and replaces one that a killed
// server left. The caller must have the store open for writing until it has closed the socket.
func ListenInStore(dir string) (s *Socket, err error) {
	root, err := os.Stat(filepath.Join(dir, rootName))
	if err != nil {
		return nil, err
	}
	staging := filepath.Join(dir, stagingName)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(staging) }() // the next call removes it too
	s = &Socket{path: filepath.Join(dir, socketName)}
	err = withSocketAddress(staging, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false)
	staged := filepath.Join(staging, socketName)
	if err = copyPermissions(root, staged); err == nil {
		err = os.Rename(staged, s.path)
	}
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	return s, nil
}

// Serve answers calls until ctx is done, and then closes and removes the socket. The
// calls in progress get shutdownTimeout to finish.
func (s *Socket) Serve(ctx context.Context, handler Handler, shutdownTimeout time.Duration) error {
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	var err error
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	if removeErr := os.Remove(s.path); !errors.Is(removeErr, os.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(shutdownCtx) != nil {
		err = errors.Join(err, server.Close())
	}
	return err
}

// DialStore connects to the server that has the store in dir open.
func DialStore(ctx context.Context, dir string) (*Client, error) {
	dial := func(ctx context.Context, _, _ string) (connection net.Conn, err error) {
		err = withSocketAddress(dir, func(address string) (err error) {
			connection, err = new(net.Dialer).DialContext(ctx, "unix", address)
			return err
		})
		return connection, err
	}
	return connect(ctx, &http.Transport{DialContext: dial}, "http://store", "")
}

// IsServed reports whether the store in dir has a socket.
func IsServed(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, socketName))
	return err == nil
}

// withSocketAddress calls use with an address for the socket in dir. On Linux a path
// that is too long is reached through the directory's descriptor.
func withSocketAddress(dir string, use func(address string) error) error {
	address := filepath.Join(dir, socketName)
	if address[0] == '@' { // would name an abstract socket, which has no permissions
		address = "./" + address
	}
	if len(address) <= maxAddressBytes {
		return use(address)
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the socket's path %s is longer than %d bytes", address, maxAddressBytes)
	}
	directory, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(use(fmt.Sprintf("/proc/self/fd/%d/%s", directory.Fd(), socketName)), directory.Close())
}
