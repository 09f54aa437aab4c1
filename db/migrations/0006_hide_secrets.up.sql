-- Off for the grants that were approved before the page offered it.
ALTER TABLE grants ADD COLUMN hide_secrets boolean NOT NULL DEFAULT false;
