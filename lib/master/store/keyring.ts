import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';

const SEAL_FORMAT = 1;
const SALT_BYTES = 24;
const TAG_BYTES = 16;
/** Each sealed value has a key of its own, so the nonce need not vary. */
const NONCE = Buffer.alloc(12);

/** Every key but the master's RSA key, derived from the one root secret. */
export class Keyring {
  readonly #root: Buffer;
  readonly #storage: Buffer;
  readonly #naming: Buffer;

  constructor(rootSecret: string) {
    this.#root = Buffer.from(rootSecret);
    this.#storage = this.derive('storage', 32);
    this.#naming = this.derive('naming', 32);
  }

  derive(purpose: string, size: number, salt: Uint8Array = Buffer.alloc(0)): Buffer {
    return Buffer.from(hkdfSync('sha256', this.#root, salt, `saltern ${purpose}`, size));
  }

  /** A name for secret content that does not let a reader of the table or bucket test a guess. */
  name(content: string | Uint8Array): string {
    return createHmac('sha256', this.#naming).update(content).digest('hex').slice(0, 40);
  }

  /** AES-256-GCM, bound to `place`, so that a sealed value cannot be moved to another item or object. */
  seal(plain: Uint8Array, place: string): Buffer {
    const salt = randomBytes(SALT_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#keyFor(salt, place), NONCE);
    return Buffer.concat([Buffer.of(SEAL_FORMAT), salt, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  unseal(sealed: Uint8Array, place: string): Buffer {
    if (sealed[0] !== SEAL_FORMAT) throw new Error(`${place} was sealed by a newer Saltern, in format ${sealed[0]}`);
    try {
      const decipher = createDecipheriv('aes-256-gcm', this.#keyFor(sealed.subarray(1, 1 + SALT_BYTES), place), NONCE, {
        authTagLength: TAG_BYTES,
      });
      decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
      const plain = decipher.update(sealed.subarray(1 + SALT_BYTES, -TAG_BYTES));
      decipher.final();
      return plain;
    } catch (cause) {
      throw new Error(`${place} is damaged, or was sealed under another root secret`, { cause });
    }
  }

  #keyFor(salt: Uint8Array, place: string): Buffer {
    return createHmac('sha256', this.#storage).update(salt).update(place).digest();
  }
}
