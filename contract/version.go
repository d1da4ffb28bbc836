package contract

// Version is MAJOR.MINOR.PATCH. Parts that were not written are zero.
type Version struct{ Major, Minor, Patch uint32 }
