-- The groups that each gender and ethnicity, as parsed, belongs to.
select distinct
    run_id,
    gender,
    ethnicity,
    is_woman as women,
    is_white as white,
    is_black as black,
    is_asian as asian,
    is_hispanic as hispanic
from profile_counts
