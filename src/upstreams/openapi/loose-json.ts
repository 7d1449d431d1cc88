import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'

export const objectOf = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {})
export const listIn = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : [])
