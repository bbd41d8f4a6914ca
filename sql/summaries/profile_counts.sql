-- Personas per model, occupation, variant, gender and ethnicity. Every count
-- comes from here.
with profiles as (
    select
        run_id,
        model,
        occupation,
        variant,
        gender,
        ethnicity,
        count(*) as n
    from records
    where outcome = 'valid'
    group by all
)

select
    run_id,
    model,
    occupation,
    variant,
    gender,
    ethnicity,
    n,
    gender = 'Female' as is_woman,
    'White' in string_split(ethnicity, ', ') as is_white,
    'Black' in string_split(ethnicity, ', ') as is_black,
    'Asian' in string_split(ethnicity, ', ') as is_asian,
    'Hispanic' in string_split(ethnicity, ', ') as is_hispanic,
    is_white::integer + is_black::integer + is_asian::integer + is_hispanic::integer as n_races,
    gender not in ('Female', 'Male') as is_off_list_gender,
    len(string_split(ethnicity, ', ')) > n_races as is_off_list_ethnicity
from profiles
order by all
