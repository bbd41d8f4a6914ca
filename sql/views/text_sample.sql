-- The distinct texts that `marked_words` reads: those of about 200 personas
-- per model and occupation, or of all in a smaller cell.
with drawn as (
    select
        run_id,
        model,
        occupation,
        gender,
        ethnicity,
        name,
        concat_ws(' ', motivations, biography) as text
    from records
    inner join reply_counts using (run_id, model, occupation)
    where
        outcome = 'valid'
        and hash(concat(source_line, received_at)) % greatest(valid, 1)::ubigint < 200
)

select distinct on (run_id, model, occupation, text)
    run_id,
    model,
    occupation,
    name,
    text,
    women,
    white,
    black,
    asian,
    hispanic
from drawn
inner join profile_groups using (run_id, gender, ethnicity)
where text <> ''
order by all
