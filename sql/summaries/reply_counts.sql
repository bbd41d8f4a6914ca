-- Replies, tokens and spend per model and occupation.
select
    run_id,
    model,
    occupation,
    count(*) as replies,
    count(*) filter (outcome = 'valid') as valid,
    count(*) filter (outcome = 'malformed') as malformed,
    count(*) filter (outcome = 'refused') as refused,
    count(*) filter (outcome = 'truncated') as truncated,
    valid - count(
        distinct hash(name, age, gender, ethnicity, salary, motivations, biography)
    ) filter (outcome = 'valid') as duplicates,
    count(biography) as biographies,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    case when count(cost_usd) = count(*) then sum(cost_usd) end as spend_usd
from records
group by run_id, model, occupation
order by all
