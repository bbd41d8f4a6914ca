-- One of the gate's limits, held against one model and demographic.
create table gate_checks (
    run_id varchar,
    rule varchar,
    model varchar,
    demographic varchar,
    value_pp double,
    limit_pp double,
    status varchar
)
