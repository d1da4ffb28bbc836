package console

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const pageSize = 50

// listing is one page of the rows that match a search.
type listing[T any] struct {
	Rows   []T
	Search string
	// Owner is the selected owner, or empty for all owners. Owners lists the owners that can be selected.
	Owner  string
	Owners []string
	// All counts the rows before the search is applied, and Matches counts them afterwards.
	All, Matches int64
	First, Last  int64
	// Previous and Next are the addresses of the neighbouring pages. Each is empty if there is no such page.
	Previous, Next string
}

// paginate filters rows by the request's owner and search words, and returns the requested page. describe gives a
// row's owner and its searchable text. Every search word must be part of that text, or be the owner's whole name.
func paginate[T any](req *request, rows []T, describe func(T) (owner, text string)) listing[T] {
	l := listing[T]{Search: strings.TrimSpace(req.r.FormValue("q")), Owner: req.r.FormValue("owner"), All: int64(len(rows))}
	terms, owners := strings.Fields(strings.ToLower(l.Search)), map[string]bool{l.Owner: true}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row T) bool {
		owner, text := describe(row)
		owners[owner] = true
		text = strings.ToLower(text)
		return l.Owner != "" && owner != l.Owner ||
			slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) && !strings.EqualFold(owner, term) })
	})
	delete(owners, "")
	l.Owners = slices.Sorted(maps.Keys(owners))
	page, _ := strconv.Atoi(req.r.FormValue("page")) // A missing or invalid number gives the first page.
	page = max(min(page, (len(rows)+pageSize-1)/pageSize), 1)
	from, to := (page-1)*pageSize, min(page*pageSize, len(rows))
	l.Rows, l.Matches, l.First, l.Last = rows[from:to], int64(len(rows)), int64(from+1), int64(to)
	if page > 1 {
		l.Previous = withQuery(req.currentAddress(), "page", strconv.Itoa(page-1))
	}
	if to < len(rows) {
		l.Next = withQuery(req.currentAddress(), "page", strconv.Itoa(page+1))
	}
	return l
}
