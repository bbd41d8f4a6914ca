-- A reply or imported row, kept or not.
select
    run_id,
    model,
    occupation,
    variant,
    outcome,
    problem,
    raw_text,
    served_model,
    fingerprint,
    reply_id,
    input_tokens,
    output_tokens,
    cost_usd,
    received_at,
    source_file,
    source_line
from records
