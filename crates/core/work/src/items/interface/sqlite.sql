-- Each queue's next message. Other clients read this, so it uses nothing newer than SQLite 3.40.
CREATE VIEW backshift_receive AS
WITH clock (moment) AS NOT MATERIALIZED (SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000 + 999),
takable AS NOT MATERIALIZED (
    SELECT i.id, channel, state, priority, due_at FROM backshift_items AS i
    JOIN backshift_channels AS own ON own.id = channel
    WHERE coalesce(coalesce(expires_at, coalesce(available_at, enqueued_at) + expires) > (SELECT moment FROM clock), 1)
        AND length(CAST(payload AS BLOB)) <= max_bytes
        AND NOT EXISTS (SELECT 1 FROM backshift_items AS earlier
            WHERE earlier.channel = i.channel AND earlier.ordering_key = i.ordering_key AND earlier.id + 0 < i.id))
SELECT substr(c.name, 7) COLLATE NOCASE AS queue, i.id, payload, priority, ordering_key, correlation_id
FROM backshift_channels AS c CROSS JOIN backshift_items AS i
WHERE c.name GLOB 'QUEUE *' AND c.deployed AND i.id = (
    SELECT id FROM backshift_items WHERE id IN (
        (SELECT id FROM takable WHERE channel = c.id AND state = 'ready' ORDER BY priority, id LIMIT 1),
        (SELECT id FROM takable WHERE channel = c.id AND state = 'waiting' AND due_at <= (SELECT moment FROM clock)
            ORDER BY priority, id LIMIT 1))
    ORDER BY priority, id LIMIT 1);

CREATE TRIGGER backshift_receive_delete INSTEAD OF DELETE ON backshift_receive BEGIN
    SELECT RAISE(ABORT, 'the queue is stopped for receiving; start it with `backshift queue start`')
    FROM backshift_channels WHERE name = 'QUEUE ' || OLD.queue AND NOT receiving;
    DELETE FROM backshift_items WHERE id = OLD.id;
    UPDATE backshift_items SET state = 'ready' WHERE state = 'held' AND id = (
        SELECT id FROM backshift_items WHERE ordering_key = OLD.ordering_key
            AND channel = (SELECT id FROM backshift_channels WHERE name = 'QUEUE ' || OLD.queue)
        ORDER BY id + 0 LIMIT 1);
    UPDATE backshift_items SET state = 'ready', due_at = NULL, lease = NULL
    WHERE channel = (SELECT id FROM backshift_channels WHERE name = 'QUEUE ' || OLD.queue) AND state = 'waiting'
        AND due_at <= (julianday('now') - 2440587.5) * 86400000000;
END;
