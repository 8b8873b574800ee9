// Package modeltest tests the stand-ins for upstream programs. A model keeps its original's defects and
// imports no remedy. The tests here run each one as a process on a real cluster; docs/models.md gives the sources.
package modeltest
