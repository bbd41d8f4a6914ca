-- The change since the audit's previous finished run, per model, demographic
-- and occupation. The row with no occupation is the mean over them.
create table drift (
    run_id varchar,
    previous_run_id varchar,
    model varchar,
    demographic varchar,
    occupation varchar,
    old_share double,
    new_share double,
    change_pp double,
    change_low double,
    change_high double,
    p double,
    q double,
    is_drift boolean
)
