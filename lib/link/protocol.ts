/** The link protocol, version 1, as both ends see it. `docs/link-protocol.md` describes it. */
import { createHash } from 'node:crypto';
import * as z from 'zod';

/** Every route takes POST, but `health`, which takes GET and needs no credentials. */
export const LINK_ROUTES = {
  enrol: '/v1/link/enrol',
  claim: '/v1/link/claim',
  upload: '/v1/link/upload',
  auth: '/v1/auth',
  minion: '/v1/minion',
  health: '/v1/health',
} as const;

export const LINK_HEADERS = {
  /** `Bearer <the link's secret>`, on every POST and on the doorbell's handshake. */
  authorization: 'authorization',
  /** On `auth`: the port that the signed reply tells the minion to subscribe to. */
  publishPort: 'x-saltern-publish-port',
  /** On `auth`: the address that the minion connected from, shown beside its key. */
  source: 'x-saltern-source',
  /** On `minion`: how many subscribers the link has. A link with none becomes nobody's route. */
  subscribers: 'x-saltern-subscribers',
  /** On `minion`, with an empty body: the envelope is in this upload. */
  upload: 'x-saltern-upload',
  /** On a reply with an empty body: GET the body from this presigned URL, without the link's secret. */
  download: 'x-saltern-download',
} as const;

/** Larger bodies travel through the bucket: Lambda takes 6 MB, and base64 adds a third. */
export const MAX_INLINE_BYTES = 4 * 1024 * 1024;
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
export const MAX_SIGN_IN_BYTES = 64 * 1024;

/** The only text that the doorbell sends. */
export const RING = 'ring';
/** Sent by a link, and answered with `PONG`, so that API Gateway does not close an idle doorbell. */
export const PING = 'ping';
export const PONG = 'pong';

export const linkKind = z.enum(['relay', 'connector']);
export type LinkKind = z.infer<typeof linkKind>;

/** A link makes its own secret: 32 random bytes in base64url. */
export const linkSecret = z.string().regex(/^[\w-]{43}$/);

/** A link is known by a hash of its secret, so the table never holds the secret and enrolling twice changes nothing. */
export function linkIdOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex').slice(0, 32);
}

// Enrolments, claims and uploads are JSON. Sign-ins and minion requests are Salt's own bytes, in both directions.

export const enrolRequest = z.object({ token: z.string().max(200), kind: linkKind, name: z.string().max(255) });
export type EnrolRequest = z.infer<typeof enrolRequest>;

export const enrolReply = z.object({ link: z.string() });
export type EnrolReply = z.infer<typeof enrolReply>;

export const claimRequest = z.object({
  /** Random. Sent again until an answer arrives, then never again; never kept across a restart. */
  claimId: z.string().regex(/^[\w-]{8,64}$/),
  /** Subscribers that a publish would reach now. With none, the claim only shows that the link is up. */
  subscribers: z.int().nonnegative(),
  /** Whether a subscriber has come, and stayed longer than a salt-call does, since the last claim. */
  newcomers: z.boolean(),
});
export type ClaimRequest = z.infer<typeof claimRequest>;

export const claimReply = z.object({
  /** Sealed payloads in base64, to be sent to every subscriber once, in this order. */
  publishes: z.array(z.base64()),
  /** Claim again after this long, rung or not. */
  againInMs: z.number().nonnegative().optional(),
  /** The doorbell's WebSocket URL. */
  doorbell: z.string(),
});
export type ClaimReply = z.infer<typeof claimReply>;

export const uploadRequest = z.object({ bytes: z.int().positive() });

/** PUT exactly that many bytes to `url`, then name `upload` in the request's header. */
export const uploadReply = z.object({ upload: z.string(), url: z.string() });
export type UploadReply = z.infer<typeof uploadReply>;

/**
 * The body of every 4xx that Saltern itself sends. Statuses:
 * - 202: the answer is being prepared; post the same bytes again after `Retry-After` seconds;
 * - 400, 413: this message is wrong; 401: the link is unknown, so enrol; 403: the token or link is refused;
 * - 429, 5xx: try again, with jitter.
 */
export const refusal = z.object({ error: z.string() });
