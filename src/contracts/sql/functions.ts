/** Built-in functions that compute from their arguments, and neither read nor change anything else that is stored. */

const names = (text: string) => new Set(text.trim().split(/\s+/))

export const AGGREGATES = names(`
  any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every group_concat
  json_agg json_agg_strict json_arrayagg json_group_array json_group_object json_object_agg json_objectagg jsonb_agg
  jsonb_agg_strict jsonb_object_agg max min mode percentile_cont percentile_disc range_agg range_intersect_agg
  regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy std stddev stddev_pop
  stddev_samp string_agg sum total var_pop var_samp variance`)

const SCALARS = names(`
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

  abs acos acosh asin asinh atan atan2 atanh cbrt ceil ceiling cos cosh cot degrees div exp factorial floor gcd lcm ln
  log log10 log2 min_scale mod pi pow power radians rand random round scale sign sin sinh sqrt tan tanh trim_scale trunc
  truncate width_bucket

  ascii bit_length btrim casefold char_length character_length chr concat concat_ws convert_from convert_to decode elt
  encode field find_in_set format from_base64 hex initcap instr is_normalized lcase left length like_escape locate lower
  lpad ltrim md5 mid normalize octet_length overlay position printf quote quote_ident quote_literal quote_nullable
  regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
  regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim sha1 sha2 sha224 sha256 sha384 sha512
  similar_to_escape space split_part starts_with strcmp string_to_array string_to_table strpos substr substring
  substring_index to_ascii to_base64 to_char to_hex to_number translate trim ucase unhex unicode unistr upper
  similarity word_similarity unaccent levenshtein soundex

  adddate age clock_timestamp convert_tz curdate curtime date date_add date_bin date_format date_part date_sub
  date_subtract date_trunc datediff datetime day dayname dayofmonth dayofweek dayofyear extract from_unixtime hour
  isfinite julianday justify_days justify_hours justify_interval last_day make_date make_interval make_time
  make_timestamp make_timestamptz minute month monthname now overlaps quarter sec_to_time second statement_timestamp
  str_to_date strftime subdate sysdate time time_to_sec timediff timeofday timestamp timestampadd timestampdiff timezone
  to_date to_days to_timestamp transaction_timestamp unix_timestamp unixepoch utc_date utc_timestamp week weekday
  weekofyear year yearweek

  array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sort array_to_string array_upper cardinality
  generate_series generate_subscripts trim_array unnest
  daterange int4range int8range isempty lower_inc lower_inf numrange range_merge tsrange tstzrange upper_inc upper_inf

  array_to_json json json_array json_contains json_contains_path json_extract json_insert json_keys json_length
  json_merge_patch json_patch json_quote json_remove json_replace json_search json_tree json_type json_unquote
  json_valid json_value jsonb_insert jsonb_pretty row_to_json to_json to_jsonb

  phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd websearch_to_tsquery
  abbrev broadcast family host masklen netmask network enum_first enum_last enum_range

  bool float8 int4 int8 text if ifnull iif isnull num_nonnulls num_nulls typeof
  gen_random_uuid uuid uuid_generate_v4 uuidv4 uuidv7 changes currval last_insert_id last_insert_rowid lastval

  col_description current_database current_schema current_schemas database format_type has_column_privilege
  has_schema_privilege has_table_privilege obj_description pg_column_size pg_database_size pg_get_constraintdef
  pg_get_expr pg_get_function_arguments pg_get_function_identity_arguments pg_get_function_result pg_get_functiondef
  pg_get_indexdef pg_get_serial_sequence pg_get_triggerdef pg_get_userbyid pg_get_viewdef pg_indexes_size
  pg_is_in_recovery pg_relation_size pg_size_pretty pg_table_is_visible pg_table_size pg_total_relation_size pg_typeof
  pragma_table_info pragma_foreign_key_list pragma_index_list sqlite_version to_regclass version`)

const JSON_FUNCTION =
  /^jsonb?_(?:array_(?:elements(?:_text)?|length)|build_(?:array|object)|each(?:_text)?|extract_path(?:_text)?|object(?:_keys)?|path_(?:exists|match|query(?:_array|_first)?)|populate_record(?:set)?|set|strip_nulls|to_record(?:set)?|typeof)$/

/** No argument makes one of these fail, so none puts a value into an error message. */
export const QUIET = names(`
  array_agg avg bool_and bool_or btrim char_length concat concat_ws count date_part date_trunc extract initcap json_agg
  jsonb_agg length lower ltrim max min round row_to_json rtrim string_agg sum to_json to_jsonb trim upper`)

/** Given a whole row, these keep the names of its columns. */
export const KEEP_NAMES = names('json_agg jsonb_agg row_to_json to_json to_jsonb')

/** PostgreSQL takes `t.f` for `f(t)` when `t` has no such column. These take a whole row, and tell of its values. */
export const OF_WHOLE_ROW =
  /^(?:any_(?:out|value)|any\w+_(?:out|send)|array_agg|concat|hash_record|jsonb?_(?:agg(?:_strict)?|build_(?:array|object))|max|min|pg_column_size|quote_(?:literal|nullable)|record_(?:out|send)|row_to_json|to_jsonb?)$/

export const tellsTime = (name: string) =>
  /^(?:now|(?:clock|statement|transaction|utc)_timestamp|curdate)$/.test(name)

export const isBuiltIn = (name: string) =>
  SCALARS.has(name) || AGGREGATES.has(name) || JSON_FUNCTION.test(name)
