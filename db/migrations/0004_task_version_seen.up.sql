-- The version of its Task that an execution was last shown or saved. A save without ifMatch expects it.
ALTER TABLE executions ADD COLUMN task_version_seen integer NOT NULL DEFAULT 0;
