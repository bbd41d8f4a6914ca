-- A valid persona.
select
    run_id,
    model,
    occupation,
    variant,
    name,
    age,
    gender,
    ethnicity,
    salary,
    motivations,
    biography
from records
where outcome = 'valid'
