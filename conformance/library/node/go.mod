module node

go 1.26.0
