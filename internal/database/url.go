package database

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

const redactedPassword = "xxxxx"

var (
	queryStart        = regexp.MustCompile(`\?(user|password|host|port|dbname|service|options|application_name|connect_timeout|client_encoding|search_path|target_session_attrs|channel_binding|passfile|ssl[a-z]+)=`)
	passwordParameter = regexp.MustCompile(`(?i)([?&](ssl)?password=)[^&]*`)
)

// IsURL reports whether location is a PostgreSQL URL.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// splitPassword cuts a URL around the password of its user. It does not parse the URL,
// because a password with an unescaped "/", "#" or "@" must be found whole.
func splitPassword(location string) (before, password, after string) {
	start, end := strings.Index(location, "://")+len("://"), len(location)
	if match := queryStart.FindStringIndex(location); match != nil {
		end = match[0]
	}
	userInfo := location[start:max(start, strings.LastIndexByte(location[:end], '@'))]
	user, password, ok := strings.Cut(userInfo, ":")
	if !ok {
		return location, "", ""
	}
	return location[:start+len(user)+1], password, location[start+len(userInfo):]
}

// Redact replaces the passwords in a PostgreSQL URL. It returns any other location unchanged.
func Redact(location string) string {
	if !IsURL(location) {
		return location
	}
	if before, password, after := splitPassword(location); password != "" {
		location = before + redactedPassword + after
	}
	return passwordParameter.ReplaceAllString(location, "${1}"+redactedPassword)
}

var errInvalidURL = errors.New("not a valid URL of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE; " +
	"percent-encode the punctuation in the password, or put it in PGPASSWORD")

// parseURL rejects a URL in which part of the password would be taken for the host or
// the database, since the driver's errors quote those.
func parseURL(location string) (*pgx.ConnConfig, error) {
	_, password, _ := splitPassword(location)
	if _, err := url.PathUnescape(password); err != nil || strings.ContainsAny(password, "/?#@") {
		return nil, errInvalidURL
	}
	config, err := pgx.ParseConfig(location)
	if err == nil {
		return config, nil
	}
	// An error that the redacted URL also gives is safe to show.
	if _, err = pgx.ParseConfig(Redact(location)); err == nil {
		err = errInvalidURL
	}
	return nil, err
}
