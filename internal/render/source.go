// Package render says what a source of objects is. It has no engine: the sources are in the folders below it.
package render
