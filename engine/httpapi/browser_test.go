// The browser's driver is slow to build twice, and other tests run the handlers side by side.

//go:build !race

package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
	"github.com/erdb/erdb/engine/report"
)

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	if testing.Short() {
		t.Skip("skipped: -short leaves out the browser")
	}
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil && browser == "" {
			browser = path
		}
	}
	if browser == "" {
		t.Skip("skipped: the review page's test needs chromium or google-chrome on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// see waits until the page is at rest and shows all of texts.
func (b tab) see(texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		shown := b.eval(`document.querySelector("[aria-busy=true]") ? "" : document.body.innerText`)
		missing := ""
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				missing = text
			}
		}
		if missing == "" {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "the page lacks %q:\n%s", missing, shown)
	}
}

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b tab) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// The markup that the records carry, in a value, a column's name and an id.
const (
	markedValue  = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
	markedColumn = `<u id="made">note</u>`
	markedID     = `"><i id="made">&2`
)

// inert checks that the markup made no element, so it is the escaping that holds
// and not only the content security policy behind it.
func (b tab) inert() {
	b.t.Helper()
	assert.Equal(b.t, "0", b.eval(`document.querySelectorAll("body img, body script, #made").length`))
	assert.NotEqual(b.t, "ran", b.eval("document.title"))
	assert.Equal(b.t, "1240px", b.eval(`getComputedStyle(document.querySelector("main")).maxWidth`), "the policy lets the styles in")
}

func TestReviewInABrowser(t *testing.T) {
	b := newTab(t)
	a := newAPI(t, engine.Settings{Measure: engine.Jaccard, Columns: []string{"name"}, Threshold: 0.5}, httpapi.Options{})
	records, err := json.Marshal([]map[string]string{
		{"id": "1", "name": "Ann Lee of Leeds", markedColumn: markedValue},
		{"id": markedID, "name": "Ann Lea of Leeds", markedColumn: markedValue},
		{"id": "3", "name": "Bruno Diaz Rey from Vigo"},
		{"id": "4", "name": "Bruno Diaz from Vigo"},
	})
	require.NoError(t, err)
	a.ok("POST /v1/records", string(records))
	size := func(id string) int {
		m, err := a.db.Record(t.Context(), engine.Key{ID: id})
		require.NoError(t, err)
		return m.ClusterSize
	}
	handler, err := httpapi.New(a.db, httpapi.Options{Token: token})
	require.NoError(t, err)
	server := httptest.NewServer(http.StripPrefix("/erdb", handler))
	t.Cleanup(server.Close)

	b.do(chromedp.Navigate(server.URL + "/erdb/"))
	b.see("This store needs its token")
	b.press(token + "\r")
	b.see("Are these the same?", "Together", "Ann Lea of Leeds", markedValue, markedColumn, markedID)
	b.inert()
	assert.Equal(t, "e,a", b.eval(`[...document.querySelectorAll("mark")].map(m => m.textContent)`))

	b.press("d")
	b.see("Different: 1 and "+markedID+" are in cluster 1 and cluster 3.", "Bruno Diaz Rey")
	b.inert()
	assert.Equal(t, 1, size("1"))
	b.press("u")
	b.see("Undone", "which has 2 records", "Ann Lea of Leeds")
	assert.Equal(t, 2, size("1"))
	assert.JSONEq(t, `{"decisions": []}`, a.ok("GET /v1/decisions", ""))

	b.press("k")
	b.see("Skipped", "Bruno Diaz Rey")
	b.press("s")
	b.see("Same: 3 and 4", "Nothing left to review")

	// Typing a search answers nothing. Two records from two searches can be linked.
	b.press("/")
	b.press("leeds\r")
	b.see("2 records", markedValue)
	b.inert()
	b.click("main [type=checkbox]")
	b.press("/")
	b.press("rey\r")
	b.see("Bruno Diaz Rey")
	b.click("main [type=checkbox]")
	b.see("Are these the same?", "Apart")
	b.press("s")
	b.see("They were linked by a decision.")
	b.click("#status a")
	b.see(fmt.Sprint(size("3"), " records"), "Ann Lee of Leeds", "Bruno Diaz from Vigo", "Evidence for each pair")
	b.inert()
	assert.Greater(t, size("3"), 2)

	b.click(`nav [href="#decisions"]`)
	b.see("2 decisions")
	b.click("main [data-action=withdraw]")
	b.see("Withdrawn", "1 decision")
	assert.Equal(t, 2, size("3"))

	var page strings.Builder
	require.NoError(t, report.Write(t.Context(), &page, a.db, markedValue))
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o600))
	b.do(chromedp.EmulateViewport(360, 700), chromedp.Navigate("file:///"+strings.TrimPrefix(filepath.ToSlash(path), "/")))
	b.see("Least certain clusters", markedValue, markedColumn, markedID)
	b.inert()
	assert.Equal(t, "false", b.eval("document.documentElement.scrollWidth > innerWidth"), "it fits a narrow screen")
}

func TestTwoReviewersMergeAndRemoveInABrowser(t *testing.T) {
	ana := newTab(t)
	ctx, cancel := chromedp.NewContext(ana.ctx)
	t.Cleanup(cancel)
	a := newAPI(t, engine.Settings{Measure: engine.Jaccard, Columns: []string{"name"}, Threshold: 0.5}, httpapi.Options{})
	note := strings.Repeat("the same words ", 100)
	a.ok("POST /v1/records", `[{"id": "a1", "name": "Łukasz Großmann", "note": "`+note+`first"}, {"id": "a2", "name": "Łukasz Großmann"},
		{"id": "a3", "name": "Łukasz Großmann"}, {"id": "b1", "name": "Peggy O'Brien", "note": "`+note+`second"}, {"id": "b2", "name": "Peggy O'Brien"}]`)
	handler, err := httpapi.New(a.db, httpapi.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	openPair := func(b tab, author string) {
		b.do(chromedp.Navigate(server.URL + "/#pair?left=a1&right=b1"))
		b.see("Are these the same?", "words first", "words second", "Whole value")
		b.eval(fmt.Sprintf(`document.querySelector("#author").value = %q`, author))
	}
	clickByScript := func(b tab, selector string) { b.eval(fmt.Sprintf(`document.querySelector(%q).click()`, selector)) }
	openPair(ana, "Ana")
	ben := tab{t, ctx}
	openPair(ben, "Ben")

	ana.see("Merge clusters")
	clickByScript(ana, "#same")
	ana.see("which has 5 records", "Moved b1, b2 from cluster 2 to cluster 1")
	clickByScript(ben, "#same")
	ben.see("has changed meanwhile", "Decided by Ana")
	clickByScript(ben, "#different")
	ben.see("Different: a1 and b1", "Moved b1, b2 from cluster 1 to cluster 2")
	clickByScript(ana, "#undo")
	ana.see("has changed meanwhile", "Decided by Ben")

	for query, expected := range map[string]string{"obrien": "2 records", "lukasz+grossmann": "3 records"} {
		ben.eval(`location.hash = "find?q=` + query + `"`)
		ben.see("Open a cluster", expected)
	}
	ben.eval(`location.hash = "cluster/1"`)
	ben.see("Cluster 1", "Remove from cluster")
	clickByScript(ben, "[data-action=remove]")
	ben.see("Removed: a1 is in", "Moved a1 from cluster 1", "2 records")
	ben.eval(`location.hash = "decisions"`)
	ben.see("2 decisions", "Ben", "Łukasz Großmann")
	assert.Equal(t, "Removed", ben.eval(`document.querySelector(".decisions .pill").textContent`), "the newest is first")

	clickByScript(ben, "[data-action=withdraw]")
	ben.see("Withdrawn", "1 decision")
	ben.eval(`document.querySelector("[data-action=withdraw]").dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 2}))`)
	ben.see("1 decision")
	assert.Contains(t, a.ok("GET /v1/decisions", ""), `"author":"Ben"`, "the second click of a double click does nothing")
}
