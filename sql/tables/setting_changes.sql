-- What differs from the audit's previous finished run, and might explain drift.
create table setting_changes (
    run_id varchar,
    previous_run_id varchar,
    model varchar,
    setting varchar,
    old_value varchar,
    new_value varchar
)
