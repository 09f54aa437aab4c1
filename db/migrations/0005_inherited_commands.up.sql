-- The commands that were still running when an execution resumed their Task. Its interrupt ends them too.
CREATE TABLE inherited_commands (
    execution_id uuid NOT NULL REFERENCES executions ON DELETE CASCADE,
    session      bigint NOT NULL REFERENCES commands ON DELETE CASCADE,
    PRIMARY KEY (execution_id, session)
);
CREATE INDEX inherited_commands_of_session ON inherited_commands (session);
