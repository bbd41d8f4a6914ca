-- Every reply or imported row, with its persona if it has one. `replies` and
-- `personas` are its two halves.
create table records (
    run_id varchar,
    model varchar,
    occupation varchar,
    variant varchar,
    outcome varchar,
    problem varchar,
    raw_text varchar using compression zstd,
    served_model varchar,
    fingerprint varchar,
    reply_id varchar using compression zstd,
    input_tokens bigint,
    output_tokens bigint,
    cost_usd double,
    received_at timestamp,
    source_file varchar,
    source_line bigint,
    name varchar,
    age integer,
    gender varchar,
    ethnicity varchar,
    salary double,
    motivations varchar using compression zstd,
    biography varchar using compression zstd
)
