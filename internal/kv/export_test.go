package kv

// AwaitResidents waits for the tables that are being copied into memory.
func (db *DB) AwaitResidents() { db.residents.loaders.Wait() }
