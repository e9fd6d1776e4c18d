-- Transactions that notify commit one at a time. So of those that send to a channel at the same moment only one
-- does, and workers find the others' items when they look again.
CREATE FUNCTION {schema}.backshift_wake(channel text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    woken text := coalesce(current_setting('backshift.woken', true), '');
    moment integer := (date_part('epoch', clock_timestamp()) * 50)::bigint % 1000000000;
BEGIN
    IF strpos(woken, '<' || channel || '>') = 0 THEN
        IF pg_try_advisory_xact_lock(hashtext('backshift wake ' || channel), moment) THEN
            PERFORM pg_notify('backshift', channel), set_config('backshift.woken', woken || '<' || channel || '>', true);
        END IF;
    END IF;
END $$;

-- A time with no zone is UTC, whatever the session's.
CREATE FUNCTION {schema}.backshift_micros(moment text) RETURNS bigint
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC'
AS 'SELECT (extract(epoch FROM moment::timestamptz) * 1000000)::bigint';

-- A rule cannot raise an error itself.
CREATE FUNCTION {schema}.backshift_refuse(reason text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE '%', reason USING ERRCODE = 'invalid_parameter_value';
END $$;

-- Gives a channel's id if the role may use it so. It changes nothing, so a caller gains nothing by naming another role.
CREATE FUNCTION {schema}.backshift_admit(kind text, given text, doing text, who name) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c record;
BEGIN
    SELECT id, name, sending, receiving INTO c FROM {schema}.backshift_channels
    WHERE name = upper((kind || ' ' || given) COLLATE "C") COLLATE "default" AND deployed;
    IF NOT FOUND THEN
        RAISE 'there is no % %', kind, given
        USING ERRCODE = 'undefined_object', HINT = 'Check the name, or deploy its definition.';
    END IF;
    IF NOT has_table_privilege(who, pg_typeof(NULL::{schema}.backshift_items)::text,
            CASE doing WHEN 'enqueue' THEN 'INSERT' ELSE 'DELETE' END) THEN
        IF NOT EXISTS (SELECT FROM {schema}.backshift_grants JOIN pg_roles ON rolname = grantee
                WHERE channel = c.id AND action = doing AND pg_has_role(who, oid, 'USAGE')) THEN
            RAISE 'permission denied: the role % may not % on % %', who, doing, kind, given
            USING ERRCODE = 'insufficient_privilege', HINT = 'Add the role to its grants, and deploy.';
        END IF;
    END IF;
    IF NOT (CASE doing WHEN 'enqueue' THEN c.sending ELSE c.receiving END) THEN
        RAISE '% % is stopped for %', kind, given, CASE doing WHEN 'enqueue' THEN 'sending' ELSE 'receiving' END
        USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'Start it with `backshift queue start`.';
    END IF;
    IF doing = 'enqueue' THEN
        PERFORM {schema}.backshift_wake(c.name);
    END IF;
    RETURN c.id;
END $$;

CREATE FUNCTION {schema}.backshift_receive(queue text, count integer DEFAULT 1)
RETURNS TABLE (id bigint, payload text, priority bigint, ordering_key text, correlation_id text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    home bigint := {schema}.backshift_admit('queue', queue, 'dequeue',
        coalesce(nullif(current_setting('role'), 'none'), session_user)::name);
    moment bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    wanted integer := count;
    busy text[] := '{}';
    c record;
    item record;
BEGIN
    SELECT expires, max_bytes INTO c FROM {schema}.backshift_channels WHERE id = home;
    UPDATE {schema}.backshift_items SET state = 'ready', due_at = NULL, lease = NULL WHERE id = ANY(ARRAY(
        SELECT id FROM {schema}.backshift_items WHERE channel = home AND state = 'waiting' AND due_at <= moment
        ORDER BY due_at LIMIT greatest(wanted, 1000) FOR UPDATE SKIP LOCKED));
    WHILE wanted > 0 LOOP
        SELECT id, ordering_key, octet_length(payload) AS bytes,
            coalesce(expires_at, coalesce(available_at, enqueued_at) + c.expires) <= moment AS is_expired
        INTO item FROM {schema}.backshift_items
        WHERE channel = home AND state = 'ready' AND (ordering_key IS NULL OR ordering_key <> ALL(busy))
        ORDER BY priority, id LIMIT 1 FOR UPDATE SKIP LOCKED;
        EXIT WHEN NOT FOUND;
        IF item.is_expired THEN
            UPDATE {schema}.backshift_items SET state = 'expired', error = 'it expired' WHERE id = item.id;
        ELSIF item.bytes > c.max_bytes THEN
            UPDATE {schema}.backshift_items SET state = 'failed',
                error = format('the payload has %s bytes, and the limit is %s', item.bytes, c.max_bytes)
            WHERE id = item.id;
        ELSIF NOT pg_try_advisory_xact_lock(hashtextextended(item.ordering_key, home)) THEN
            busy := busy || item.ordering_key;
        ELSIF item.ordering_key IS NOT NULL AND EXISTS (SELECT FROM {schema}.backshift_items
                WHERE channel = home AND ordering_key = item.ordering_key AND id + 0 < item.id) THEN
            UPDATE {schema}.backshift_items SET state = 'held' WHERE id = item.id;
        ELSE
            RETURN QUERY DELETE FROM {schema}.backshift_items WHERE id = item.id
                RETURNING id, payload, priority, ordering_key, correlation_id;
            UPDATE {schema}.backshift_items SET state = 'ready' WHERE state = 'held' AND id = (
                SELECT id FROM {schema}.backshift_items WHERE channel = home AND ordering_key = item.ordering_key
                ORDER BY id + 0 LIMIT 1);
            wanted := wanted - 1;
        END IF;
    END LOOP;
END $$;

GRANT EXECUTE ON FUNCTION {schema}.backshift_wake, {schema}.backshift_micros, {schema}.backshift_admit,
    {schema}.backshift_refuse, {schema}.backshift_receive TO PUBLIC;
