package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"
)

type backup struct {
	Name string `json:"name"`
}

// backup takes nothing from the request, so a client cannot choose where it goes.
func (s *server) backup(r *http.Request) (backup, error) {
	if s.options.BackupDir == "" {
		return backup{}, refusef(http.StatusForbidden, "no_backup_dir", "the server has no backup folder; start it with one (--backup-dir)")
	}
	if body, err := io.ReadAll(r.Body); err != nil || !slices.Contains([]string{"", "{}"}, string(bytes.TrimSpace(body))) {
		return backup{}, badRequestf("a backup takes no body: the server chooses where it goes")
	}
	if !s.backingUp.TryLock() {
		return backup{}, refusef(http.StatusConflict, "busy", "a backup is in progress")
	}
	defer s.backingUp.Unlock()
	if err := os.MkdirAll(s.options.BackupDir, 0o700); err != nil {
		return backup{}, err
	}
	dir, err := os.MkdirTemp(s.options.BackupDir, time.Now().UTC().Format("20060102T150405Z-*.erdb"))
	if err != nil {
		return backup{}, err
	}
	if err := s.db.Backup(r.Context(), dir); err != nil {
		return backup{}, errors.Join(err, os.RemoveAll(dir))
	}
	return backup{filepath.Base(dir)}, nil
}
