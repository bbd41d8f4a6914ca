-- Each run's own record. `runs` adds its totals.
create table manifests (
    run_id varchar,
    name varchar,
    state varchar,
    started_at timestamp,
    finished_at timestamp,
    note varchar,
    baseline varchar,
    settings json,
    revision varchar
)
