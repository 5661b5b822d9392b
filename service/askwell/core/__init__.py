"""The ask/tell loop, its data types, and the interfaces that components implement."""
