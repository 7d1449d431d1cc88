/** The key in `_meta` under which a tool says how it goes over HTTP, and a result how it came back. */
export const HTTP_META = 'interlock/http'

export const FORM = 'application/x-www-form-urlencoded'
export const isJsonType = (type: string) => /^application\/(?:[\w.-]+\+)?json$/.test(type)
export const mediaTypeOf = (contentType: string) =>
  (contentType.split(';', 1)[0] as string).trim().toLowerCase()

/** Where one argument goes in the request. */
export type Field = {
  argument: string
  in: 'path' | 'query' | 'header' | 'body'
  /** Absent for an argument that is the whole body. */
  name?: string
  /** Joins the items of a list. Without it, the name is repeated. */
  separator?: string
  /** Whether a list is written `name[0]=…`. */
  indexed?: boolean
}

/** It is part of the tool's definition, so a change of method or path waits for `interlock accept`. */
export type Operation = {
  method: string
  path: string
  fields: Field[]
  body?: { type: string; required: boolean }
}

/** What a result says of the response. With `hasBody`, its last block is the body. */
export type ResponseMeta = { status: number; contentType: string; hasBody: boolean }
