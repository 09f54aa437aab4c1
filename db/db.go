// Package db opens DevSpace's Postgres, migrates it and backs it up.
package db
